# ../policy.yaml for Compose, where the stand-in has a host of its own and the console needs sign-in.
agent:
  base_url: http://stand-in:8080/v1
  model: stand-in
  instructions: You book visits for a dental clinic. Be brief.

tools:
  book:
    url: http://stand-in:8080/tools/book
    description: Book the next free visit.
    bind: {phone: contact.id}
    risk: green
    proves: [booking]
  refund:
    url: http://stand-in:8080/tools/refund
    description: Refund the customer's deposit.
    bind: {phone: contact.id}
    proves: [refund]

gates:
  hours: {from: "08:00", to: "21:00", applies_to: [marketing]}
  banned_phrases: {phrases: [pain free, guaranteed results]}

reviewers:
  front-desk: {token_env: FRONT_DESK_TOKEN}
