"""What a review's record says, and when it is written again. `handlers/reviews.py` opens and closes reviews."""
