import type { ApiContext } from '../context.ts';
import type { Route } from '../http/route.ts';

export const jobRoutes = (_context: ApiContext): Route[] => [];
