rules:
  - name: order_status
    tool: get_order
    prefix: /order
    say:
      - "[please] (show|check|look up) [me] [my] order {order_id}"
      - "[what is|what's] [the] status of [my] order {order_id}"
      - "(where is|where's) [my] order {order_id}"
      - "[my] order {order_id} [status]"
      - "[请][帮我](查询|查一下|查看|查)订单{order_id}[的状态]"
      - "订单{order_id}[的]状态[是什么]"
    examples:
      - where is my order 20260827-1002?
      - 请查询订单 20260827-1002 的状态

  - name: my_orders
    tool: list_orders
    prefix: /orders
    menu: {en: My orders, zh: 我的订单}
    say:
      - "[please] [list|show] [me] [all] my [{status}] orders"
      - "[请][查看|列出]我的[所有]订单"

  - name: tracking
    tool: track_order
    prefix: /track
    say:
      - "[please] track [my] [order|parcel|package] {order_id}"
      - "[please] track (it|my (order|parcel|package))"
      - "[请][帮我][查询|查一下|查]订单{order_id}的(物流|快递)[信息]"

  - name: cancel
    tool: cancel_order
    prefix: /cancel
    say:
      - "[please] cancel [my] order {order_id}"
      - "[please|I want to|I'd like to] cancel (it|(my|an) order)"
      - "[请][帮我]取消订单[{order_id}]"

  - name: refund
    tool: refund_order
    prefix: /refund
    say:
      - "[please] refund [$]{amount} [dollars] (for|of|on|from) [my] order {order_id}"
      - "I (want|need|would like) a refund"
      - "[请][给]订单{order_id}退款{amount}[美元]"

  - name: refund_last
    tool: refund_last_order
    say:
      - "[please] refund my (last|latest) order if it (has not|hasn't) shipped [yet]"
      - "如果[我]最近的订单[还]没[有]发货[，][就][请]退款"

  - name: deliveries
    tool: delivery_report
    menu: {en: Parcels on their way, zh: 运输中的包裹}
    say:
      - "[show] [me] [the|my] delivery report"
      - "where are my (parcels|packages)"
      - "我的(包裹|快递)[都]到哪[里|儿]了"

  - name: sales
    tool: sales_report
    menu: {en: Sales report, zh: 销售报表}
    say:
      - "[show] [me] [the] sales [report] [from {start} to {end}]"
      - "[查看]销售(报表|报告)"

  - name: person
    tool: get_a_person
    say:
      - "[can I|I want to|let me] (talk|speak) to a (person|human)"
      - "[请][转]人工[客服]"

  - name: cancellation_fee
    say:
      - "(what|how much) (will|does) (it|that|cancelling) cost"
      - "is there a fee"
    reply: Cancelling is free, and you get your money back within three days.
