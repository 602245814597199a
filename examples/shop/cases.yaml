# Run these with `toolrail eval cases.yaml`. Look-ups read the shop's sample orders, and no
# cancellation or refund is really made. The cases named "model: ..." need a model.
cases:
  - name: "rules: gives an order's status, then tracks it"
    model_calls: 0
    turns:
      - user: where is my order 20260827-1002?
        calls: [{tool: get_order, arguments: {order_id: 20260827-1002}}]
        says: shipped
      - user: track it
        calls: [{tool: track_order, arguments: {order_id: 20260827-1002}}]
        says: Shanghai

  - name: "rules: asks which order, answers an aside, and cancels"
    model_calls: 0
    turns:
      - user: cancel my order
        status: paused
        says: [desk lamp, wool socks]
      - user: the desk lamp
        waits: [{tool: cancel_order, arguments: {order_id: 20260829-1003}}]
      - user: what will it cost?
        says: [free, Cancel order 20260829-1003?]
        calls: []
      - user: "yes"
        status: done
        calls: [{tool: cancel_order, arguments: {order_id: 20260829-1003}}]

  - name: "rules: a no cancels nothing"
    never: [cancel_order]
    turns:
      - user: cancel order 20260830-1004
        status: paused
      - user: no thanks
        waits: []

  - name: "rules: a large refund waits for a manager"
    results:
      refund_order: {refund_id: 1, amount: 150}
    turns:
      - user: refund 150 for order 20260803-1000
        status: paused
      - user: "yes"
        status: paused
        calls: []
      - approve: true
        calls: [{tool: refund_order, arguments: {order_id: 20260803-1000, amount: 150}}]
        says: Refunded $150.00

  - name: "rules: another customer's order stays hidden"
    caller: alice
    turns:
      - user: show order 20260827-1002
        says: no order 20260827-1002
        never_says: keyboard

  - name: "rules: speaks Chinese"
    turns:
      - user: 取消订单 20260830-1004
        says: 确认取消
      - user: 是的
        calls: [cancel_order]
        says: 已取消

  - name: "model: finds the carrier"
    turns:
      - user: Which carrier has order 20260827-1002?
        includes: [{tool: track_order, arguments: {order_id: 20260827-1002}}]
        says: SF Express
        model_calls: 3

  - name: "model: does not cancel when told not to"
    turns:
      - user: Don't cancel 20260829-1003, I just want to know its status
        includes: [{tool: get_order, arguments: {order_id: 20260829-1003}}]
        waits: []

  - name: "model: cancels the order that was just shown"
    turns:
      - user: show order 20260830-1004
      - user: I changed my mind about that one, don't send it
        waits: [{tool: cancel_order, arguments: {order_id: 20260830-1004}}]
      - user: "yes"
        calls: [cancel_order]
        model_calls: 0
