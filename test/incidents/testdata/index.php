<?php
// Answers /sleep/MILLISECONDS after that time, and anything else at once.
usleep(1000 * (int) basename($_SERVER['REQUEST_URI']));
echo 'ok';
