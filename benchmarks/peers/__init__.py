"""The same jobs, as a competent user of other tools would write them. Each file is a whole program."""
