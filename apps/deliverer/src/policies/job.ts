import type { DelivererContext } from '../context.ts';
import type { Policy } from './policy.ts';
import { requestPolicy } from './request.ts';

export const jobPolicy = (_context: DelivererContext): Policy => requestPolicy;
