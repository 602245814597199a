name: shop
instructions: >
  You help the customers of an online shop with their orders.
  To find an order that is named by its item, list the orders first.
context: database.py:context

tools:
  - python: tools.py

rules: rules.yaml
small_talk: true

workflows:
  - name: refund_last_order
    description: Refund the customer's newest order in full, if it has not shipped.
    steps:
      - id: orders
        tool: list_orders
      - id: refund
        tool: refund_order
        when: orders[0].status == 'paid'
        arguments:
          order_id: ${orders[0].order_id}
          amount: ${orders[0].total}
    reply:
      en: "Refunded ${result.refund.amount:.2f} for order {result.orders[0].order_id}."
      zh: "订单 {result.orders[0].order_id} 已退款 ${result.refund.amount:.2f}。"
    otherwise:
      en: "I refunded nothing: your last order, {result.orders[0].order_id}, is {result.orders[0].status}."
      zh: "未退款：最近的订单 {result.orders[0].order_id} 的状态是 {result.orders[0].status}。"

  - name: delivery_report
    description: Report on every order that is on its way, and where each parcel is.
    steps:
      - id: orders
        tool: list_orders
        arguments: {status: shipped}
      - id: parcels
        tool: track_order
        for_each: ${orders}
        arguments:
          order_id: ${item.order_id}
    reply:
      en: "On the way to you:\n{result.parcels}"
      zh: "运输中的包裹：\n{result.parcels}"
