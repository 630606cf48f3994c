// The behaviour tests again, with every session in a background host.
import { defaults } from '../support/server.mjs';

defaults.kept = true;
await import('../mcp/main-job.test.mjs');
await import('../mcp/history.test.mjs');
await import('../terminal/changes.test.mjs');
