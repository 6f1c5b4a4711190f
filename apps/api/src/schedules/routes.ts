import type { ApiContext } from '../context.ts';
import type { Route } from '../http/route.ts';

export const scheduleRoutes = (_context: ApiContext): Route[] => [];

export const countSchedules = async (_context: ApiContext, _projectId: string) => 0;
