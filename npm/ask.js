// onAsk: the program's own way to have a command approved.
'use strict';
const { addon } = require('./native.js');

/**
 * The native end of `onAsk`. Only `true` allows: any other answer denies, and so does an error.
 * @param {((question: any) => unknown) | undefined} onAsk
 */
function asker(onAsk) {
  if (!onAsk) return undefined;
  /** @param {{ id: string }} asked */
  const relay = async ({ id, ...question }) => {
    let allow = false;
    try {
      allow = (await onAsk(question)) === true;
    } catch (error) {
      process.emitWarning(`onAsk failed, so the command was denied: ${error}`);
    }
    native.answer(id, allow);
  };
  const native = new addon.Asker(relay);
  return native;
}

module.exports = { asker };
