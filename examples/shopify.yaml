# A shop's products, from Shopify's GraphQL Admin API. Any Relay-style connection is read the same way.
# Export SHOPIFY_SHOP (the name before .myshopify.com) and SHOPIFY_TOKEN (scope read_products).

url: https://${SHOPIFY_SHOP}.myshopify.com/admin/api/2026-10
auth: {header: {X-Shopify-Access-Token: "${SHOPIFY_TOKEN}"}}
schema: shopify
schedule: "*/30 * * * *"

defaults:
  path: /graphql.json
  method: POST
  # GraphQL reports errors in a 200, sometimes beside a part of the data.
  ok: {errors: null}
  errors:
    - {body: {errors.0.extensions.code: THROTTLED}, then: retry}
    - {body: {errors.0.extensions.code: ACCESS_DENIED}, then: fail}

tasks:
  products:
    body:
      query: |
        query ($after: String) {
          products(first: 250, after: $after) {
            nodes { id title handle status vendor tags createdAt updatedAt }
            pageInfo { endCursor hasNextPage }
          }
        }
    records: data.products.nodes
    paging: {cursor: variables.after, next: data.products.pageInfo.endCursor, more: data.products.pageInfo.hasNextPage}
    deletes: all
