<?xml version="1.0" encoding="UTF-8"?><rss version="2.0"
	xmlns:content="http://purl.org/rss/1.0/modules/content/"
	xmlns:dc="http://purl.org/dc/elements/1.1/"
	xmlns:atom="http://www.w3.org/2005/Atom">
<channel>
	<title>Sample &#187; Blog</title>
	<atom:link href="https://blog.example.org/feed/" rel="self" type="application/rss+xml" />
	<link>https://blog.example.org</link>
	<generator>https://wordpress.org/?v=6.6</generator>
	<item>
		<title>Tea &#038; poems: it&#8217;s back</title>
		<link>https://blog.example.org/tea/?utm_source=rss&#038;utm_medium=rss</link>
		<dc:creator><![CDATA[Ada Sample]]></dc:creator>
		<pubDate>Tue, 03 Mar 2026 09:30:00 +0100</pubDate>
		<category><![CDATA[Events]]></category>
		<guid isPermaLink="false">https://blog.example.org/?p=41</guid>
		<description><![CDATA[<p>Doors open at <b>19:00</b>.</p><p>Bring a poem [&#8230;]</p><script>alert(1)</script><style>p { color: red }</style>]]></description>
		<content:encoded><![CDATA[<p>The whole post.</p>]]></content:encoded>
	</item>
</channel>
</rss>
