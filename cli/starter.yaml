# The keys are the arguments of toolrail.Rail. Paths start from this file.
instructions: You help the staff of a small warehouse.

# For requests that no rule matches. It needs OPENAI_API_KEY, or OPENAI_BASE_URL for your own server.
# model: gpt-5.4-mini

tools:
  - python: tools.py

# A request that matches a rule, as a whole, is answered with no model.
rules:
  - tool: get_stock
    prefix: /stock
    say:
      - "how many {sku} (are left|do we have|are in stock)"
      - "stock of {sku}"
    examples:
      - how many A1 are left?

  - tool: reserve
    say:
      - "[please] reserve {quantity} [of] {sku}"
