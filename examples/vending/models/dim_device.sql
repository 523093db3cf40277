select device_id, location, last_refill, first_sale, last_sale
from (select device_id, min(sale_date) as first_sale, max(sale_date) as last_sale from dwd_sales group by 1) sold
full join (
    select distinct on (device_id) device_id, location, refilled_at as last_refill from refills order by device_id, refilled_at desc
) refilled using (device_id)
