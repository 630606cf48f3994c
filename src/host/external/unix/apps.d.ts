/** JavaScript for Automation's way to an app. What it gives is shaped by the app's scripting dictionary. */
declare function Application(id: string): any;
/** Percent-encoded JSON. */
declare const REQUEST: string;
