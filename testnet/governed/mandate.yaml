pack: shop
currency: RUB
budget: 2000
period: 24h
human_cost: 150
facts:
  order: {tool: get_order, arguments: {order: args.order}}
tools:
  get_order: {key: args.order}
  escalate: {exposure: 0}
  ask: {exposure: 100, key: args.order}
  refuse: {exposure: 1500, key: args.order}
  reply: {exposure: 3000, key: args.order}
  refund:
    exposure: 3000
    amount: {argument: amount, unit: 1, currency: RUB}
    max: 20000
    key: args.order
    checks: [get_order]
    caps:
      order: {max: order.paid, spent: order.refunded}
    ask:
      - {if: args.card != order.card, because: the refund is to another card}
