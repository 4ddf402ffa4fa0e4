agent:
  base_url: https://model.example/v1
  model: your-model
  api_key_env: MODEL_API_KEY  # From the Secret turngate-workers, as is CRM_TOKEN.
  instructions: You book visits for a dental clinic. Be brief.

tools:
  book:
    url: http://crm.example/book
    headers: {Authorization: "Bearer ${CRM_TOKEN}"}
    description: Book the next free visit.
    bind: {phone: contact.id}
    risk: green
    proves: [booking]
    idempotent: true

gates:
  facts: {source_of_truth: facts.md}

reviewers:
  front-desk: {token_env: FRONT_DESK_TOKEN}  # From the Secret turngate-console.
