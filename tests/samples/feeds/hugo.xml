<?xml version="1.0" encoding="utf-8" standalone="yes"?>
<rss version="2.0">
  <channel>
    <title>Sample notes</title>
    <link>https://notes.example.org/</link>
    <generator>Hugo</generator>
    <item>
      <title>Why Vec&lt;T&gt; grows</title>
      <link>https://notes.example.org/posts/vec/</link>
      <pubDate>Mon, 01 Jan 0001 00:00:00 +0000</pubDate>
      <guid>https://notes.example.org/posts/vec/</guid>
      <description>&lt;p&gt;Write &lt;code&gt;a &amp;lt; b&lt;/code&gt; and {{ first_name }}.&lt;/p&gt;</description>
    </item>
  </channel>
</rss>
