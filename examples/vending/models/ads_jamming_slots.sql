select device_id, location, slot, count(*) as jams, max(logged_at) at time zone 'Asia/Shanghai' as last_jam
from events left join dim_device using (device_id)
where event = 'JAM'
group by device_id, location, slot
