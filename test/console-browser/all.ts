// The console's tests are one file to jest, so that they share one browser and one system.
import './access.ts';
import './acting-once.ts';
import './actions.ts';
import './dead-letters.ts';
import './endpoints.ts';
import './every-page.ts';
import './forms.ts';
import './jobs.ts';
import './pages.ts';
import './projects.ts';
import './qstash.ts';
import './qstash-schedules.ts';
import './qstash-sending.ts';
import './requests.ts';
import './runs.ts';
import './schedules.ts';
import './states.ts';
