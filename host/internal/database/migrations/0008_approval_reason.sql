-- Gives each call that may still be sent the code for the sentence in its "why".
-- Arguments may hold the same text, so the code that permits the most is the last choice.

UPDATE calls SET entry = '{"whyCode":"' || CASE
    WHEN entry LIKE '%"why":"a write in the protected environment %' THEN 'protected_write'
    WHEN entry LIKE '%"why":"every call of this tool needs approval"%' THEN 'always_required'
    ELSE 'repeat_of_unknown_outcome' END || '",' || SUBSTR(entry, LENGTH('{') + 1)
WHERE status = 'pending';

UPDATE endpoint_tickets SET body = '{"call":{"whyCode":"' || CASE
    WHEN body LIKE '%"why":"a write in the protected environment %' THEN 'protected_write'
    WHEN body LIKE '%"why":"every call of this tool needs approval"%' THEN 'always_required'
    ELSE 'repeat_of_unknown_outcome' END || '",' || SUBSTR(body, LENGTH('{"call":{') + 1)
WHERE status = 'pending';

UPDATE approvals SET request = '{"whyCode":"' || CASE
    WHEN request LIKE '%"why":"the same write was sent before and its outcome is unknown"}' THEN 'repeat_of_unknown_outcome'
    WHEN request LIKE '%"why":"every call of this tool needs approval"}' THEN 'always_required'
    ELSE 'protected_write' END || '",' || SUBSTR(request, LENGTH('{') + 1);
