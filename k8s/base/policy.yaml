# The least that runs. Replace it in your overlay.
agent:
  base_url: https://model.example/v1
  model: your-model
  api_key_env: MODEL_API_KEY

reviewers:
  front-desk: {token_env: FRONT_DESK_TOKEN}
