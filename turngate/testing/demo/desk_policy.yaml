# For `turngate demo --console`. The model and tools are scripted, so these URLs are never called.
agent:
  base_url: http://model.invalid/v1
  model: scripted
  instructions: You look after the patients of a dental clinic.

tasks:
  check_up: {risk: yellow, purpose: transactional}

tools:
  find_slots: {url: "http://clinic.invalid/slots", reads: true}
  get_account: {url: "http://clinic.invalid/account", reads: true}
  book: {url: "http://clinic.invalid/book", risk: green, proves: [booking]}
  refund:
    url: "http://clinic.invalid/refund"
    risk: red
    proves: [refund]
    scope: "args.amount <= 500"
    bind: {patient: contact.id}
    parameters:
      required: [charge, amount]
      properties:
        charge: {type: string}
        amount: {type: number, exclusiveMinimum: 0, description: In dollars.}
        note: {type: string, description: For the accounts.}
  get_invoice: {url: "http://clinic.invalid/invoice", reads: true}
  pay: {url: "http://clinic.invalid/pay", risk: red, proves: [payment]}

gates:
  banned_phrases: {phrases: [guaranteed results]}
  facts: {source_of_truth: desk_facts.md}

rules:
  - {at: action, when: 'tool == "refund" && args.amount > 100', then: review, reason: LARGE_REFUND,
     detail: A refund over $100 needs a second look.}

workflows:
  pay_invoice:
    owner: front-desk
    max_revisions: 1
    steps:
      - {tool: get_invoice, arguments: {id: $data.invoice}, as: invoice}
      - {gate: "Pay this invoice?", show: {vendor: $invoice.vendor, amount: $invoice.amount, due: $invoice.due}}
      - {tool: pay, arguments: {vendor: $invoice.vendor, amount: $invoice.amount}}
      - {reply: Tell the vendor that the invoice is paid.}
