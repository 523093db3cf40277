# Replace this in an overlay, as overlays/trial does.
name: shop
url: https://shop.example.com/api
auth: {bearer: "${file:/etc/sluice/source/token}"}
schedule: "*/10 * * * *"

tasks:
  orders: {path: /orders, paging: {page: page}, deletes: all}
