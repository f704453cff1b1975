<?xml version="1.0" encoding="windows-1251"?>
<rss version="2.0"><channel><title>Образец</title><link>https://shop.example.org</link>
<item><title>Новые книги</title><link>https://shop.example.org/news.php?ID=7</link><description>Уже в продаже.</description></item>
</channel></rss>
