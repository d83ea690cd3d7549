DROP INDEX codes_current;
