select extract(hour from sale_time)::int as hour, count(*) as orders, sum(paid) as revenue
from dwd_sales
where status = 'paid'
group by 1
