-- Few claims need their last attempt. As a subquery, each fetch would lock and open every partition of `attempt` for it.
CREATE FUNCTION attempt_json(of_id text, of_sequence integer, of_partition integer) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT to_json(a) FROM attempt a WHERE delivery_id = of_id AND sequence = of_sequence AND partition = of_partition);
END $$;
