<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/">
  <channel>
    <title>Sample</title>
    <link>https://social.example.org/@sample</link>
    <generator>Mastodon v4.3.0</generator>
    <item>
      <guid isPermaLink="true">https://social.example.org/@sample/1101</guid>
      <link>https://social.example.org/@sample/1101</link>
      <pubDate>Tue, 03 Mar 2026 08:30:00 +0000</pubDate>
      <description>&lt;p&gt;Open late today&lt;br /&gt;&lt;a href="https://social.example.org/tags/books"&gt;#&lt;span&gt;books&lt;/span&gt;&lt;/a&gt;&lt;/p&gt;</description>
      <category>books</category>
    </item>
  </channel>
</rss>
