"""The search for inputs on which two functions differ. It refutes, and never proves."""
