import type { ApiContext } from '@sendwell/http/context';
import type { Route } from '@sendwell/http/route';
import { changeJobRoutes } from './change.ts';
import { enqueueRoute } from './enqueue.ts';
import { operationRoutes } from './operations.ts';
import { readJobRoutes } from './read.ts';

export const jobRoutes = (context: ApiContext): Route[] => [
  enqueueRoute(context),
  ...readJobRoutes(context),
  ...changeJobRoutes(context),
  ...operationRoutes(context),
];
