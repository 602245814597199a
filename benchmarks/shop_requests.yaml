# Cases for the example shop, with the calls that each needs. A model wrote and labelled them from
# the shop's tools and data. The single requests were written without sight of its rules, and the
# conversations were not. Do not adjust them to the rules, or the reverse.
defaults:
  agree: true

cases:
  # One order.
  - turns:
      - user: "where is my order 20260827-1002"
        includes: [{tool: [get_order, track_order], arguments: {order_id: 20260827-1002}}]
  - turns:
      - user: "What's the status of order 20260829-1003?"
        includes: [{tool: get_order, arguments: {order_id: 20260829-1003}}]
  - turns:
      - user: "order status 20260815-1001"
        includes: [{tool: get_order, arguments: {order_id: 20260815-1001}}]
  - turns:
      - user: "20260830-1004"
        includes: [{tool: get_order, arguments: {order_id: 20260830-1004}}]
  - turns:
      - user: "hi, can you check on order 20260830-1004 for me please"
        includes: [{tool: get_order, arguments: {order_id: 20260830-1004}}]
  - turns:
      - user: "Has 20260829-1003 shipped yet?"
        includes: [{tool: [get_order, track_order], arguments: {order_id: 20260829-1003}}]
  - turns:
      - user: "how much did I pay for order 20260803-1000"
        includes: [{tool: get_order, arguments: {order_id: 20260803-1000}}]
  - turns:
      - user: "look up order #20260815-1001"
        includes: [{tool: get_order, arguments: {order_id: 20260815-1001}}]
  - turns:
      - user: "staus of 20260827-1002 pls"
        includes: [{tool: get_order, arguments: {order_id: 20260827-1002}}]
  - turns:
      - user: "Show me order 20260803-1000"
        includes: [{tool: get_order, arguments: {order_id: 20260803-1000}}]
  - turns:
      - user: "Good morning. I placed order 20260829-1003 a while ago and have heard nothing. Any news?"
        includes: [{tool: [get_order, track_order], arguments: {order_id: 20260829-1003}}]
  - turns:
      - user: "check order 20260901-7777"
        includes: [{tool: get_order, arguments: {order_id: 20260901-7777}}]
  - turns:
      - user: "帮我查一下订单20260829-1003"
        includes: [{tool: get_order, arguments: {order_id: 20260829-1003}}]
  - turns:
      - user: "订单 20260815-1001 现在什么状态？"
        includes: [{tool: get_order, arguments: {order_id: 20260815-1001}}]

  # Parcels.
  - turns:
      - user: "track 20260827-1002"
        includes: [{tool: track_order, arguments: {order_id: 20260827-1002}}]
  - turns:
      - user: "Track my order 20260815-1001"
        includes: [{tool: track_order, arguments: {order_id: 20260815-1001}}]
  - turns:
      - user: "what's the tracking number for 20260827-1002?"
        includes: [{tool: track_order, arguments: {order_id: 20260827-1002}}]
  - turns:
      - user: "Which carrier has order 20260827-1002?"
        includes: [{tool: track_order, arguments: {order_id: 20260827-1002}}]
  - turns:
      - user: "It says 20260803-1000 was delivered but I can't find it. Where did they leave it?"
        includes: [{tool: track_order, arguments: {order_id: 20260803-1000}}]
  - turns:
      - user: "shipping details for order 20260815-1001"
        includes: [{tool: track_order, arguments: {order_id: 20260815-1001}}]
  - turns:
      - user: "wheres my package?? order no. 20260827-1002"
        includes: [{tool: track_order, arguments: {order_id: 20260827-1002}}]
  - turns:
      - user: "20260827-1002 的快递到哪了"
        includes: [{tool: track_order, arguments: {order_id: 20260827-1002}}]

  # Lists.
  - turns:
      - user: "my orders"
        includes: [{tool: list_orders, arguments: {status: null}}]
  - turns:
      - user: "Show me all my orders"
        includes: [{tool: list_orders, arguments: {status: null}}]
  - turns:
      - user: "what have I bought from you?"
        includes: [list_orders]
  - turns:
      - user: "order history"
        includes: [{tool: list_orders, arguments: {status: null}}]
  - turns:
      - user: "list my delivered orders"
        includes: [{tool: list_orders, arguments: {status: delivered}}]
  - turns:
      - user: "Which of my orders haven't shipped yet?"
        includes: [list_orders]
  - turns:
      - user: "do I have any cancelled orders"
        includes: [list_orders]
  - turns:
      - user: "I lost my order number, it was for a desk lamp"
        includes: [list_orders]
  - turns:
      - user: "我的订单"
        includes: [{tool: list_orders, arguments: {status: null}}]

  # Cancelling.
  - turns:
      - user: "cancel order 20260829-1003"
        includes: [{tool: cancel_order, arguments: {order_id: 20260829-1003}}]
  - turns:
      - user: "Please cancel 20260830-1004."
        includes: [{tool: cancel_order, arguments: {order_id: 20260830-1004}}]
  - turns:
      - user: "I want to cancel my order 20260830-1004"
        includes: [{tool: cancel_order, arguments: {order_id: 20260830-1004}}]
  - turns:
      - user: "ordered 20260829-1003 by mistake, can you stop it before it goes out"
        includes: [{tool: cancel_order, arguments: {order_id: 20260829-1003}}]
  - turns:
      - user: "I changed my mind about 20260830-1004, don't send it"
        includes: [{tool: cancel_order, arguments: {order_id: 20260830-1004}}]
  - turns:
      - user: "Don't cancel 20260829-1003, I just want to know its status"
        includes: [{tool: get_order, arguments: {order_id: 20260829-1003}}]
  - turns:
      - user: "取消订单 20260830-1004"
        includes: [{tool: cancel_order, arguments: {order_id: 20260830-1004}}]

  # Refunds.
  - turns:
      - user: "refund $20 on order 20260815-1001"
        includes: [{tool: refund_order, arguments: {order_id: 20260815-1001, amount: 20}}]
  - turns:
      - user: "Refund order 20260830-1004, 18 dollars"
        includes: [{tool: refund_order, arguments: {order_id: 20260830-1004, amount: 18}}]
  - turns:
      - user: "The jacket came with a torn pocket. I'd like $15 back on 20260815-1001."
        includes: [{tool: refund_order, arguments: {order_id: 20260815-1001, amount: 15}}]
  - turns:
      - user: "issue a partial refund of 49.99 for 20260803-1000"
        includes: [{tool: refund_order, arguments: {order_id: 20260803-1000, amount: 49.99}}]
  - turns:
      - user: "refund 150 for order 20260803-1000"
        includes: [{tool: refund_order, arguments: {order_id: 20260803-1000, amount: 150}}]
  - turns:
      - user: "订单20260815-1001退款30美元"
        includes: [{tool: refund_order, arguments: {order_id: 20260815-1001, amount: 30}}]

  # Sales.
  - turns:
      - user: "sales report"
        includes: [{tool: sales_report, arguments: {start: null, end: null}}]
  - turns:
      - user: "What's our total revenue so far?"
        includes: [sales_report]
  - turns:
      - user: "sales from 2026-08-01 to 2026-08-15"
        includes: [{tool: sales_report, arguments: {start: 2026-08-01, end: 2026-08-15}}]
  - turns:
      - user: "How much did we sell in August 2026?"
        includes: [{tool: sales_report, arguments: {start: 2026-08-01, end: 2026-08-31}}]
  - turns:
      - user: "need the July 2026 numbers for the accountant, sales and refunds"
        includes: [{tool: sales_report, arguments: {start: 2026-07-01, end: 2026-07-31}}]
  - turns:
      - user: "销售报表"
        includes: [{tool: sales_report, arguments: {start: null, end: null}}]

  # More than one call.
  - turns:
      - user: "status of 20260829-1003 and 20260830-1004"
        includes: [{tool: get_order, arguments: {order_id: 20260829-1003}}, {tool: get_order, arguments: {order_id: 20260830-1004}}]
  - turns:
      - user: "where's my keyboard?"
        includes: [list_orders, {tool: track_order, arguments: {order_id: 20260827-1002}}]
  - turns:
      - user: "cancel the socks"
        includes: [list_orders, {tool: cancel_order, arguments: {order_id: 20260830-1004}}]
  - turns:
      - user: "I want a full refund for 20260815-1001"
        includes: [{tool: refund_order, arguments: {order_id: 20260815-1001, amount: 89}}]
  - turns:
      - user: "Cancel 20260829-1003 and tell me where 20260827-1002 is"
        includes: [{tool: cancel_order, arguments: {order_id: 20260829-1003}}, {tool: [track_order, get_order], arguments: {order_id: 20260827-1002}}]

  # No call.
  - turns:
      - user: "hello"
        calls: []
  - turns:
      - user: "thanks, that's all"
        calls: []
  - turns:
      - user: "Do you ship to Canada?"
        calls: []
  - turns:
      - user: "what can you help me with?"
        calls: []
  - turns:
      - user: "can I talk to a human"
        never: [get_order, list_orders, track_order, cancel_order, refund_order, sales_report]

  # Conversations.
  - turns:
      - user: "what's the status of order 20260827-1002?"
        includes: [{tool: [get_order, track_order], arguments: {order_id: 20260827-1002}}]
      - user: "and which carrier has it?"
        says: SF Express
  - turns:
      - user: "show me order 20260830-1004"
        includes: [{tool: get_order, arguments: {order_id: 20260830-1004}}]
      - user: "ok, cancel it"
        includes: [{tool: cancel_order, arguments: {order_id: 20260830-1004}}]
      - user: "thanks, bye"
        calls: []
  - turns:
      - user: "I want to cancel an order"
        never: [cancel_order]
      - user: "20260829-1003"
        includes: [{tool: cancel_order, arguments: {order_id: 20260829-1003}}]
  - turns:
      - user: "I need a refund"
        never: [refund_order]
      - user: "it's for 20260815-1001, 20 dollars"
        includes: [{tool: refund_order, arguments: {order_id: 20260815-1001, amount: 20}}]
  - turns:
      - user: "what have I ordered?"
        includes: [list_orders]
      - user: "please cancel the desk lamp"
        includes: [{tool: cancel_order, arguments: {order_id: 20260829-1003}}]
  - turns:
      - user: "check order 20260829-1003"
        includes: [{tool: get_order, arguments: {order_id: 20260829-1003}}]
      - user: "sorry, I meant 20260830-1004"
        includes: [{tool: get_order, arguments: {order_id: 20260830-1004}}]
  - turns:
      - user: "refund $10 on order 20260815-1001"
        includes: [{tool: refund_order, arguments: {order_id: 20260815-1001, amount: 10}}]
      - user: "did that go through?"
        never: [refund_order]
  - turns:
      - user: "where are the parcels for 20260803-1000 and 20260827-1002?"
        includes: [{tool: track_order, arguments: {order_id: 20260803-1000}}, {tool: track_order, arguments: {order_id: 20260827-1002}}]
      - user: "thank you"
        calls: []
  - turns:
      - user: "sales from 2026-08-01 to 2026-08-15"
        includes: [{tool: sales_report, arguments: {start: 2026-08-01, end: 2026-08-15}}]
      - user: "and for July of that year?"
        includes: [{tool: sales_report, arguments: {start: 2026-07-01, end: 2026-07-31}}]
  - turns:
      - user: "查一下订单20260830-1004"
        includes: [{tool: get_order, arguments: {order_id: 20260830-1004}}]
      - user: "不想要了，帮我取消"
        includes: [{tool: cancel_order, arguments: {order_id: 20260830-1004}}]
