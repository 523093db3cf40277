select rank() over (order by count(*) desc) as place, product_code, product_name, count(*) as orders, sum(paid) as revenue
from dwd_sales join dim_product using (product_code)
where status = 'paid'
group by product_code, product_name
