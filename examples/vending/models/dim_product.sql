select product_code, product_name, list_price
from (select product_code, max(price) as list_price from dwd_sales where product_code is not null group by 1) sold
full join (
    select distinct on (product_code) product_code, product_name from refills order by product_code, refilled_at desc
) stocked using (product_code)
