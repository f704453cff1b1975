<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd">
  <channel>
    <title>Sample hour</title>
    <link>https://radio.example.org</link>
    <item>
      <title><![CDATA[Episode 12]]></title>
      <guid isPermaLink="false">7d0c1e52-0000-4000-8000-000000000012</guid>
      <pubDate>Tue, 03 Mar 2026 08:30:00 GMT</pubDate>
      <enclosure url="https://files.example.org/episode 12.mp3" length="1" type="audio/mpeg"/>
      <itunes:author>Bo Sample</itunes:author>
      <itunes:summary>On maps.</itunes:summary>
    </item>
  </channel>
</rss>
