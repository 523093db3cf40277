select sale_date,
       device_id,
       count(*)                              as orders,
       coalesce(sum(paid), 0)                as revenue,
       coalesce(sum(discount), 0)            as discount,
       count(*) filter (where is_incomplete) as incomplete_orders
from dwd_sales
where status = 'paid'
group by sale_date, device_id
