/** The most requests or schedules that the API takes in one call. */
export const MAX_BATCH_ITEMS = 1000;

/** Well under the API's limit, so that an import leaves room in the server for other callers. */
export const MAX_BATCH_BYTES = 4 * 1024 * 1024;
