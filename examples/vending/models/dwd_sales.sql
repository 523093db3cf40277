-- Both reports of an order have the same time, so a day can be rebuilt by itself.
select device_id,
       order_id,
       sold_at,
       sold_at at time zone 'Asia/Shanghai'                       as sale_time,
       (sold_at at time zone 'Asia/Shanghai')::date               as sale_date,
       upper(trim(product_code))                                  as product_code,
       round(price_cents / 100.0, 2)                              as price,
       round(actual_pay_cents / 100.0, 2)                         as paid,
       round((price_cents - actual_pay_cents) / 100.0, 2)         as discount,
       pay_channel,
       status,
       num_nulls(product_code, actual_pay_cents, pay_channel) > 0 as is_incomplete
from sales
where not exists (
    select from sales earlier
    where (earlier.device_id, earlier.order_id) = (sales.device_id, sales.order_id) and earlier.batch_no < sales.batch_no
)
