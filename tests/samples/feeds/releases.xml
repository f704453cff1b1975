<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:media="http://search.yahoo.com/mrss/" xml:lang="en-US" xml:base="https://code.example.org/">
  <id>tag:code.example.org,2008:/sample/tool/releases</id>
  <link type="text/html" rel="alternate" href="/sample/tool/releases"/>
  <title>Release notes from tool</title>
  <entry>
    <id>tag:code.example.org,2008:Repository/1/v2.0.0</id>
    <updated>2026-03-03T08:30:00Z</updated>
    <link rel="alternate" type="text/html" href="/sample/tool/releases/tag/v2.0.0"/>
    <title>v2.0.0 &lt;beta&gt;</title>
    <content type="html">&lt;h2&gt;Changes&lt;/h2&gt;&lt;ul&gt;&lt;li&gt;Faster&lt;/li&gt;&lt;li&gt;Smaller&lt;/li&gt;&lt;/ul&gt;</content>
    <author><name>sample</name></author>
    <media:thumbnail height="30" width="30" url="https://code.example.org/a.png"/>
  </entry>
</feed>
