# The workflow of `make demo`. The script provider is not a model: it plays the
# turns below, so that every check of the guard can be seen without a key.
name: demo
nodes:
  - id: assistant
    type: agent
    params:
      prompt: "{{ input.question ?? 'Close the printer tickets that are fixed.' }}"
      model:
        provider: script
        turns:
          - say: A read runs at once.
            calls:
              - {tool: tickets__search, arguments: {query: printer}}
          - say: Arguments that break the server's schema are never sent.
            calls:
              - {tool: tickets__fetch, arguments: {id: the first one}}
          - say: A long result is cut, and a third call is over the limit of two.
            calls:
              - {tool: tickets__fetch, arguments: {id: 101}}
              - {tool: tickets__fetch, arguments: {id: 102}}
              - {tool: tickets__fetch, arguments: {id: 103}}
          - say: A write in production waits for a person.
            calls:
              - {tool: tickets__close, arguments: {id: 101, note: The new roller fixed it.}}
          - say: That was the last turn of the script.
    tools: [tickets]
  - id: tickets
    type: mcp-tool
    params:
      url: http://127.0.0.1:8080/mcp
      include: selected
      tools: [search, fetch, close]
      maxCallsPerTool: 2
      maxResultKB: 2
