<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<title>Bugs in {{ name }}</title>
<id>{% if base.is_empty() %}urn:bugs:feed:{{ crate::digest::of([name], 12) }}{% else %}{{ base }}{% endif %}</id>
<link rel="self" href="{{ base }}feed.atom"/>
<updated>{{ updated.rfc3339() }}</updated>
<author><name>bugs</name></author>
{%- for bug in entries %}
<entry>
<id>urn:bugs:{{ bug.id }}</id>
<title type="text">[{{ bug.status_label() }}] {{ bug.title }}</title>
<link href="{{ base }}bug/{{ bug.id }}/index.html"/>
<published>{{ bug.first_seen.rfc3339() }}</published>
<updated>{{ bug.updated().rfc3339() }}</updated>
<summary type="text">{{ bug.impact }}</summary>
</entry>
{%- endfor %}
</feed>
