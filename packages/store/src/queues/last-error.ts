/** For a row of `destination` whose circuit is open: what its latest attempt met. */
export const LAST_ERROR = `CASE WHEN response_at IS NULL OR error_at > response_at THEN error ELSE 'HTTP ' || response_status END`;
