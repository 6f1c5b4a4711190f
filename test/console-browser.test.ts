// The console's tests are one file to jest, so that they share one browser and one system.
import './console-browser/access.ts';
import './console-browser/actions.ts';
import './console-browser/endpoints.ts';
import './console-browser/every-page.ts';
import './console-browser/jobs.ts';
import './console-browser/pages.ts';
import './console-browser/projects.ts';
import './console-browser/qstash.ts';
import './console-browser/requests.ts';
import './console-browser/runs.ts';
import './console-browser/schedules.ts';
import './console-browser/states.ts';
