export { cancelOne } from '@sendwell/http/deliveries/cancel';
export const CANCEL_RESPONSES = {};
