import type { DelivererContext } from '../context.ts';
import type { Policy } from './policy.ts';
import { requestPolicy } from './request.ts';

export const messagePolicy = (_context: DelivererContext): Policy => requestPolicy;
