"""A private Airflow on this machine, for `cardsync up`, `cardsync demo` and the tests. It never imports Airflow."""
