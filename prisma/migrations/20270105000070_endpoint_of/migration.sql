-- A delivery's `endpoint_id`. Its queue already holds it, and a column would mean rewriting every stored request.
CREATE FUNCTION endpoint_of(queue text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN starts_with(queue, 'endpoint/') THEN substr(queue, 10) END;
