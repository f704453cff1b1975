<?xml version="1.0" encoding="UTF-8"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel rdf:about="https://news.example.org/"><title>Sample news</title><link>https://news.example.org/</link></channel>
<item rdf:about="https://news.example.org/1">
<title>Fish & chips&nbsp;today</title>
<link>javascript:alert(1)</link>
<description>Not well-formed.</description>
<dc:date>2026-03-03T08:30:00+00:00</dc:date>
</item>
</rdf:RDF>
