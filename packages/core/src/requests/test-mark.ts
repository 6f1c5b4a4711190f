/** The `details` of a test's request. A replay of it has them too. */
export const TEST_DETAILS = { test: true };

export const isTest = ({ details }: { details: unknown }) => (details as { test?: true } | null)?.test === true;
