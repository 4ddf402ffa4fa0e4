# Each scene is one contact, and ends in an open review. `if_rejected` is what the model says after a call that did
# not happen. A tool answers with a body, or with an HTTP status.
- contact: "+12025550111"
  events:
    - {type: message, id: m1, minutes_ago: 9, text: "Hi, I think something went wrong with my bill."}
    - {type: message, id: m2, minutes_ago: 7, text: "You charged me twice for Monday's cleaning. Can I have one back?"}
    - {type: sent, id: s1, minutes_ago: 2, text: "Sorry about that! I'm looking at both charges now."}
  model:
    - Sorry to hear that. What looks wrong?
    - {call: get_account}
    - {call: refund, with: {charge: ch_2042, amount: 85, note: Charged twice for one cleaning}}
    - The second charge has been refunded. Sorry for the trouble.
  if_rejected: ["Sorry, I couldn't refund that charge. Please call the front desk."]
  tools:
    get_account: {visit: Cleaning on Monday, ch_2041: $85 at 10:02, ch_2042: $85 at 10:03}

- contact: "+12025550112"
  events:
    - {type: message, id: m3, minutes_ago: 16, text: "Do you do whitening? My sister's wedding is next month."}
    - {type: message, id: m4, minutes_ago: 14, text: "Great. How much is it, and is anything free on Thursday?"}
  model:
    - We do, and one visit is usually enough.
    - {call: find_slots, with: {day: Thursday, treatment: whitening}}
    - Whitening costs $190, or $45 a month, and Thursday has openings at 10 AM and 3 PM. Would one of those suit you?
  tools:
    find_slots: {day: Thursday, first: "10:00", second: "15:00"}

- contact: "+12025550113"
  events:
    - {type: message, id: m5, minutes_ago: 4, text: "Could you book me a check-up on Friday at 9?"}
  model:
    - {call: book, with: {day: Friday, time: "09:00", treatment: check-up}}
    - You're booked for Friday at 9 AM.
  if_rejected: ["Sorry, I couldn't book that slot. Would another time work?"]
  tools: {book: 504}

- contact: "+12025550114"
  events:
    - {type: task, id: t1, minutes_ago: 95, task: check_up, text: Invite them to their next check-up.}
    - {type: message, id: m6, minutes_ago: 31, text: "Just so you know, I'm moving to Denver next week."}
  model:
    - It's time for your next check-up. Would you like to come in next week?
    - Thanks for telling us, and good luck with the move!

- contact: "+12025550115"
  events:
    - {type: task, id: t2, minutes_ago: 190, task: check_up, text: Invite them to their next check-up.}
    - {type: decision, id: d1, minutes_ago: 170, review: t2/1, reviewer: practice-manager, decision: approve}
    - {type: task, id: t3, minutes_ago: 48, task: check_up, text: Invite them to their next check-up.}
  model:
    - It's time for your next check-up. Reply with a day that suits you.
    - A reminder that your check-up is due. Which day suits you?

- contact: accounts@dental-lab.example
  events:
    - {type: task, id: w1, minutes_ago: 22, task: pay_invoice, channel: email, data: {invoice: INV-318}}
  model: [Your invoice has been paid. Thank you.]
  reviser: [{call: revise, with: {values: {amount: 1150}}}]
  tools:
    get_invoice: {vendor: Example Dental Lab, amount: 1510, due: In 14 days}
