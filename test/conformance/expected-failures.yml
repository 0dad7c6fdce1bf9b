# mcpblock does not advertise elicitation: a server cannot put questions to a person.
client:
  - elicitation-sep1034-client-defaults
  # These follow an input_required result that asks for elicitation, and need the call sent again.
  - sep-2322-client-request-state:sep-2322-client-request-state-echoed
  - sep-2322-client-request-state:sep-2322-client-jsonrpc-id-different
  - sep-2322-client-request-state:sep-2322-client-no-state-omitted
