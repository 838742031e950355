"""This package reads the directories of results that Mark Callaghan's mytools scripts write."""
