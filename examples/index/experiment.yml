arms:
  - {name: without, server: 18.4}
  - {name: with-index, server: 18.4, setup: index.sql}
suite: tickets.yml
